"""Processor time for the measuring tools."""

import resource


def cpu_seconds() -> float:
    """Of this process and of its children that have ended, such as the forks of a build."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(it.ru_utime + it.ru_stime for it in usages)

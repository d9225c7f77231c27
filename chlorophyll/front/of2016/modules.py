"""Declares what stands outside functions: in the file, and again in each instance of a module."""

from chlorophyll.front import declarations, limits, syntax
from chlorophyll.front.errors import suggest, wrong_count
from chlorophyll.front.expressions import Expressions
from chlorophyll.front.names import Function, Scope, Symbol
from chlorophyll.front.of2016.partitions import Key, Partitions
from chlorophyll.front.of2016.pins import node_number
from chlorophyll.front.of2016.placing import partition_key
from chlorophyll.front.problems import PastLimit, UnknownName
from chlorophyll.front.recovery import skipping_errors
from chlorophyll.source import CompileError, Limit


class Declarer:
    def __init__(self, lower: Expressions) -> None:
        self.lower = lower
        self.functions: list[Function] = []  # all that are defined
        self.instances = 0
        self.open: list[syntax.Module] = []  # being instantiated

    def declare_all(self, items: list[syntax.Node], region: Limit | None = None) -> None:
        """Pins and modules hold for the whole scope, wherever they stand. So do actors."""
        lower = self.lower
        for item in items:
            if isinstance(item, syntax.Pin):
                self._pin(item, region)
            elif isinstance(item, syntax.NoRoute) and not lower.partitions.ignored:
                lower.partitions.no_route |= {partition_key(lower, x): item.span for x in item.partitions}
            elif isinstance(item, syntax.Module):
                if item.name in lower.scope.modules.maps[0]:
                    raise CompileError(f"the module `{item.name}` is already defined", item.span)
                lower.scope.modules[item.name] = item, lower.scope
        for item in items:
            with skipping_errors(lower, item):
                self._declare(item)
        serving: dict[Key, str] = {}
        for item in items:
            if isinstance(item, syntax.Actor):
                with skipping_errors(lower):
                    self._actor(item, serving)

    def _declare(self, item: syntax.Node) -> None:
        if isinstance(item, syntax.Definition):
            self.functions.append(declarations.define_function(self.lower, item))
        elif isinstance(item, syntax.Declaration):
            declarations.declare(self.lower, item)
        elif isinstance(item, syntax.Instance):
            self._instantiate(item)

    def _pin(self, pin: syntax.Pin, region: Limit | None) -> None:
        lower = self.lower
        if self.open and not region:
            if lower.partitions.ignored:
                return
            hint = f"give `{lower.scope.name}` one, as in `new {self.open[-1].name}()@REG(100, 203)`"
            raise CompileError("a pin in a module counts from its instance's region", pin.span, hint)
        node = node_number(lower, pin.node, region.nodes[0] if region else 0)
        key = partition_key(lower, pin.partition)
        if not lower.partitions.ignored or lower.settings.chip.has_pins(node):
            lower.partitions.pins[key].append(Limit((node,), pin.span))

    def _actor(self, actor: syntax.Actor, serving: dict[Key, str]) -> None:
        function = self.lower.scope.file.get(actor.function)
        if not isinstance(function, Function) or not function.definition:
            known = (name for name, symbol in self.lower.scope.file.items() if isinstance(symbol, Function))
            hint = suggest(actor.function, known)
            raise UnknownName(actor.function, f"there is no function `{actor.function}`", actor.span, hint)
        if actor.roles:
            requester, master = (partition_key(self.lower, role) for role in actor.roles)
            if requester == master:
                raise CompileError(f"partition {master} cannot be its own actor", actor.span)
            if serving.setdefault(master, actor.function) != actor.function:
                raise CompileError(
                    f"partition {master} is already an actor for `{serving[master]}`", actor.span
                )
            function.actors[master] = actor.span
            if actor.starred:
                function.requester, function.master = requester, master

    def _instantiate(self, instance: syntax.Instance) -> None:
        lower, outer = self.lower, self.lower.scope
        module, home = self._module(instance)
        arguments = [self._argument(argument) for argument in instance.arguments]
        region = self._region(instance.region) if instance.region else None
        name, ignored = outer.qualified(instance.name), lower.partitions.ignored
        bounds = (*outer.partitions.region, *([region] if region and not ignored else []))
        inner = Scope(Partitions(name, bounds, ignored), name, home)
        outer.declare(instance.name, inner, instance.span)
        for parameter, argument in zip(module.parameters, arguments, strict=True):
            inner.declare(parameter.text, argument, parameter.span)
        self.open.append(module)
        lower.enter(inner)
        self.declare_all(module.items, region)
        lower.enter(outer)
        self.open.pop()
        for member, symbol in inner.file.items():
            if isinstance(symbol, Function):
                outer.declare(f"{instance.name}.{member}", symbol, instance.span)

    def _module(self, instance: syntax.Instance) -> tuple[syntax.Module, Scope]:
        modules, name, span = self.lower.scope.modules, instance.module.text, instance.module.span
        if name not in modules:
            raise UnknownName(name, f"there is no module `{name}`", span, suggest(name, modules))
        module = modules[name][0]
        self.instances += 1
        if module in self.open:
            raise CompileError(f"`{name}` cannot hold an instance of itself", span)
        if self.instances > limits.INSTANCES:
            raise PastLimit(f"a program may have at most {limits.INSTANCES} instances of modules", span)
        if len(instance.arguments) != len(module.parameters):
            raise wrong_count(f"`{name}`", len(module.parameters), len(instance.arguments), span)
        return modules[name]

    def _argument(self, node: syntax.Expression | syntax.Braces) -> Symbol:
        if isinstance(node, syntax.Name) and isinstance(
            passed_on := self.lower.scope.symbols.get(node.text), syntax.Braces
        ):
            return passed_on
        value = node if isinstance(node, syntax.Braces) else self.lower.known(node)
        if value is None:
            raise CompileError("a module's argument must be a constant or a list of them", node.span)
        return value

    def _region(self, region: syntax.Region) -> Limit:
        """Its first node is the one that the module's pins count from."""
        nodes = [node_number(self.lower, node) for node in region.nodes]
        if region.rectangle:
            (bottom, left), (top, right) = (divmod(corner, 100) for corner in nodes)
            nodes = [
                100 * row + column for row in range(bottom, top + 1) for column in range(left, right + 1)
            ]
            if not nodes:
                raise CompileError("`REG` takes the bottom left node, then the top right one", region.span)
        return Limit(tuple(dict.fromkeys(nodes)), region.span)

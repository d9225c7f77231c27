from tools import time_commands


def test_the_table_has_a_row_for_each_command_and_call(monkeypatch):
    monkeypatch.setenv("CHLORC_CACHE", "")  # so that it is put back
    small = time_commands.measure(time_commands.SMALL, ("chlorc eval app.cl --input words",), warm_up=False)
    assert small["chlorc eval app.cl --input words"] > 0 and small["Program.compile"] > small["Run.html"]
    rows = list(time_commands.table({"a": 0.0123, "b": 0.5}, {"a": 12.34}))
    assert rows[2:4] == ["| `a` | 0.012 | 12.3 |", "| `b` | 0.50 |  |"]

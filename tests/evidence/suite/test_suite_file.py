"""A suite is refused before anything runs, by line and cause."""

import pytest

OP = '[[case]]\nop = "spmm"\n'
SWEEP = OP + "params = { m = [64, 128], block = [16, 32] }\n"
CLAIM = '[[claim]]\ntext = "Fast"\n'
COMMAND = '[[case]]\nname = "a"\ncommand = ["x"]\n'
HUGE = ", ".join(f"p{i} = [1, 2]" for i in range(70))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no [[case]]"),
        ('[case]\nop = "spmm"', "double brackets"),
        ("[[case]]", "line 2: a case has either `op` or `command`"),
        (OP + "repeat = 3", "line 4: unknown key"),
        (OP + "repeats = 0", "line 4: repeats: must be a whole number from 1"),
        (OP + OP, "line 4: another case is named"),
        (OP + 'timing = "json"', "only for a command"),
        (OP + "timeout = 5", "with its unit"),
        (OP + 'kernel = "("', "line 4: kernel"),
        ('[[case]]\nop = "fft"', "choose from spmm"),
        (OP + "params = { size = 4 }", "--size=4"),
        (OP + 'params = { output = "x" }', "--output=x"),
        (OP + 'params = { dtype = "fp8" }', "fp8"),
        (OP + 'params = { m = "many" }', "line 2: --m"),
        (OP + "params = { m = [] }", "must not be empty"),
        (OP + "params = { m = [64, 64] }", "twice"),
        (OP + "params = { " + HUGE + " }", "10000 rows"),
        ('[[case]]\nname = "a"\ncommand = "./bench --n 4"', "no shell"),
        (COMMAND + "params = { n = [1, 2] }", "{n}"),
        (OP + 'profile = "no"', "line 4: profile: must be true or false"),
        (OP + "profile = false\n" + CLAIM + 'require = "no-spills"', "needs counters"),
        (COMMAND.replace("x", "{n}") + 'timing = "batch"\nparams = { n = 1 }', "in a file"),
        (OP + CLAIM, "nothing to test"),
        (OP + CLAIM + "speedup = 1.1", "go together"),
        (OP + CLAIM + 'require = "fast"', "tensor-cores"),
        (OP + COMMAND + CLAIM + 'max_duration = "1ms"', "must name its `case`"),
        (OP + CLAIM + 'case = "b"', "no case is named"),
        (SWEEP + CLAIM + 'max_duration = "1ms"\nwhere = { n = 1 }', "no parameter"),
        (SWEEP + CLAIM + 'max_duration = "1ms"\nwhere = { m = 65 }', "no row with m"),
        (SWEEP + CLAIM + "speedup = 1\nover = {}", "itself"),
        (
            SWEEP + COMMAND + CLAIM + 'case = "a"\nspeedup = 1\nover = { case = "spmm" }',
            "sweeps m",
        ),
    ],
    ids=lambda value: value[-24:],
)
def test_refusals(lab, text, message):
    lab.write(text)
    refusal = lab.refusal()
    assert f"{lab.suite}: " in refusal and message in refusal
    assert not lab.stored().exists()


def test_a_later_schema_is_refused_by_name(lab):
    lab.suite.write_text("schema = 2\n" + OP)
    assert "`schema = 1`" in lab.refusal()


@pytest.mark.parametrize("run_id", ["..", "a/b", ""])
def test_the_id_is_one_folder(lab, run_id):
    lab.write(OP)
    assert "--run-id" in lab.refusal(run_id=run_id)


def test_as_windows_saves_it(lab):
    text = "schema = 1\n\n" + lab.case("a=100")
    lab.suite.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert lab.run(status=0)["rows"][0]["results"][0]["median_ns"] == 100
    lab.call("run", lab.stored(), status=0)


def test_values_reach_the_command_as_they_are(lab):
    values = 'params = { who = ["a b;$(touch x)", "{ns}"], ns = [100, 2.5] }'
    lab.write(lab.case("{who}{other}={ns}", more=values))
    rows = lab.run(status=0)["rows"]
    assert lab.calls() == [
        "a b;$(touch x){other}=100",
        "a b;$(touch x){other}=2.5",
        "{ns}{other}=100",
        "{ns}{other}=2.5",
    ]
    assert rows[3]["params"] == {"who": "{ns}", "ns": 2.5}

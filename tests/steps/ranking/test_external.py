import sys

import pandas as pd
import pytest

import lab
from experiments.peers import PYTHON, pipelines
from lab.errors import InputError, ModelError
from lab.steps.core.context import Context
from lab.steps.core.fingerprint import fingerprint
from lab.steps.core.spec import from_spec, to_spec
from lab.steps.ranking.external import External, split_command

TABLES = {
    "turns": pd.DataFrame(
        {
            "turn_id": ["t1", "t2"],
            "text": ["I keep bees", "The soup is hot"],
            "speaker": ["Ann", "Bo"],
            "time": pd.to_datetime(["2024-03-10", None], utc=True),
        }
    ),
    "questions": pd.DataFrame(
        {"question_id": ["q1", "q2"], "question": ["soup", "bees"], "time": pd.NaT}
    ),
}
PROGRAM = """
import json, os, sys, time
for line in sys.stdin:
    request, reply = json.loads(line), {}
    if request["op"] == "reset":
        memories = []
        print(os.getpid(), file=open(sys.argv[0] + ".pids", "a"))
    elif request["op"] == "add":
        memories.append(request["memory"])
    else:
        reply = {"ids": [m["id"] for m in memories if request["query"] in m["text"]]}
        FAULT
    print(json.dumps(reply), flush=True)
"""


class Substring:
    def reset(self):
        self.memories = []

    def add(self, memory):
        self.memories.append(memory)

    def search(self, query, time, limit):
        return [m["id"] for m in sorted(self.memories, key=lambda m: query not in m["text"])] * 2


def hits(pipeline):
    return pipeline.run(TABLES, Context())[["question_id", "memory_id"]].to_numpy().tolist()


def program(folder, fault="", **settings):
    script = folder / "system.py"
    script.write_text(PROGRAM.replace("FAULT", fault))
    return lab.Ingest() >> External(command=[sys.executable, script], **settings)


def test_an_object_gets_the_memories_and_its_order_is_kept():
    system = Substring()
    assert hits(lab.Ingest() >> External(system=system)) == [
        ["q1", "t2"],
        ["q1", "t1"],
        ["q2", "t1"],
        ["q2", "t2"],
    ]
    said = {"id": "t1", "text": "I keep bees", "speaker": "Ann", "role": "", "session": ""}
    assert system.memories[0] == said | {"time": "2024-03-10T00:00:00+00:00"}
    assert system.memories[1]["time"] is None
    assert hits(lab.Ingest() >> External(system=Substring, limit=1)) == [["q1", "t2"], ["q2", "t1"]]


def test_one_process_serves_every_conversation_until_its_script_changes(tmp_path):
    pipeline = program(tmp_path)
    before = fingerprint(pipeline)
    assert hits(pipeline) == hits(from_spec(to_spec(pipeline))) == [["q1", "t2"], ["q2", "t1"]]
    program(tmp_path, 'reply["ids"] = []')
    assert fingerprint(pipeline) != before
    assert hits(pipeline) == []
    first, second, third = (tmp_path / "system.py.pids").read_text().split()
    assert first == second != third


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise KeyError('no index')", "(?s)ended without a reply.*no index"),
        ("print('loading...')", "printed b'loading"),
        ("reply = {'error': 'out of disk'}", "out of disk"),
        ("reply = {}", "not a list of ids"),
        ("reply = {'ids': ['t9']}", "'t9', which this conversation did not add"),
    ],
)
def test_a_fault_never_looks_like_an_empty_result(tmp_path, fault, message):
    with pytest.raises(ModelError, match=message):
        hits(program(tmp_path, fault))


def test_a_silent_program_is_timed_out(tmp_path):
    with pytest.raises(ModelError, match="no reply in"):
        hits(program(tmp_path, "time.sleep(600)", timeout=0.3))


def test_bad_settings_are_refused(tmp_path):
    for settings in ({}, {"system": Substring, "command": "x"}, {"system": object()}):
        with pytest.raises(InputError, match="system="):
            External(**settings)
    with pytest.raises(InputError, match="Cannot start"):
        hits(lab.Ingest() >> External(command=[tmp_path / "missing"]))


@pytest.mark.slow
@pytest.mark.skipif(not PYTHON.exists(), reason="run make peers")
@pytest.mark.parametrize("name", ["mem0", "telemem", "extremis"])
def test_each_real_peer_is_a_pipeline(name):
    for _ in range(2):
        found = pd.DataFrame(hits(getattr(pipelines, name)))
        assert found.groupby(0)[1].first().tolist() == ["t2", "t1"]


@pytest.mark.parametrize("windows", [True, False])
def test_a_command_keeps_the_backslashes_of_its_paths(windows):
    parts = [r"C:\Program Files\node.exe", r"\\host\new#1\m.js"]
    assert split_command(f'"{parts[0]}" {parts[1]}', windows) == parts
    assert External(command=f'"{parts[0]}" {parts[1]}').command == tuple(parts)


def test_quotes_and_escapes_in_a_command_follow_the_platform():
    assert split_command(r"run my\ file 'a b'", windows=False) == ["run", "my file", "a b"]
    assert split_command(r'C:\O"Brien"\ D:\O' + "'Neil", True) == ["C:\\OBrien\\", r"D:\O'Neil"]

"""Who finds a video, how it is erased, and what leaves the machine."""

import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab.errors import InputError, ModelError, StoreError
from lab.files import file_checksum
from lab.models import vision
from lab.models.llm import DEFAULT_MODEL
from lab.records import Memory as Record
from lab.records import Scope
from lab.telemem import Memory
from lab.telemem.video.settings import VideoSettings
from tests.scripted_server import Fault, Say, ScriptedServer
from tests.telemem.stores import texts
from tests.video.making import colour_captions, colour_of, stripes

NO_USER = Scope(user="events", audience=("events",))


@pytest.fixture
def server():
    with ScriptedServer(colour_captions) as scripted:
        yield scripted


@pytest.fixture
def video(tmp_path):
    return stripes(tmp_path / "walls.mp4", 10, "red", "green", fps=2)


@pytest.fixture
def namesake(tmp_path):
    (tmp_path / "other").mkdir()
    return stripes(tmp_path / "other" / "walls.mp4", 5, "grey", fps=2)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def memory(server):
    with Memory({"vlm": {"vlm_client": server.url, "vlm_model": "eyes"}}) as memory:
        yield memory


@pytest.fixture
def subtitles(tmp_path):
    def write(line):
        path = tmp_path / "walls.srt"
        path.write_text(f"1\n00:00:02,000 --> 00:00:05,000\n{line}\n")
        return path

    return write


def found(memory, **ids):
    return set(texts(memory.search("wall", **ids)))


def answer(out, **ids):
    return Memory().search_mm("wall", out, **ids)[-1]["content"]


def left_in(out):
    """Lists what is in an output folder, apart from its three parts and its lock."""
    every = {path.relative_to(out).as_posix() for path in out.rglob("*")}
    return every - {"frames", "captions", "vdb", ".lock"}


def holding(text, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]


def add_without_records(memory, video, out):
    """Leaves clips that have no note in the store, and files that name no owner."""
    memory.add_mm(video, out)
    memory.engine.side_records.drop(NO_USER, "video", file_checksum(video))
    for path in out.rglob("owner.json"):
        path.unlink()


def test_a_search_finds_only_the_clips_of_the_user_that_it_names(memory, video, namesake, out):
    memory.add_mm(video, out, user_id="ann", run_id="monday")
    memory.add_mm(namesake, out, agent_id="guard")
    assert found(memory, user_id="ann") == {"A red wall.", "A green wall."}
    assert found(memory, user_id="bo") == found(memory, user_id="bo", agent_id="guard") == set()
    assert found(memory, user_id="bo", run_id="monday") == set()
    assert found(memory) == found(memory, agent_id="guard") == {"A grey wall."}
    assert NO_USER._replace(agent="guard") in memory.engine.scopes()


def test_naming_a_run_does_not_show_a_user_the_clips_of_no_user(memory, video, out):
    memory.add_mm(video, out, run_id="monday")
    assert found(memory, run_id="monday") == {"A red wall.", "A green wall."}
    assert found(memory, user_id="bo", run_id="monday") == set()


@pytest.mark.parametrize("user", ["events", " ", ["ann", "bo"]])
def test_a_bad_user_id_is_refused_before_anything_is_written(memory, video, out, user):
    with pytest.raises(InputError, match="user_id"):
        memory.add_mm(video, out, user_id=user)
    assert not out.exists()


def test_search_mm_reads_only_its_users_videos_in_a_shared_folder(memory, video, namesake, out):
    memory.add_mm(video, out, user_id="ann", run_id="monday")
    memory.add_mm(video, out, user_id="ann", run_id="tuesday")
    memory.add_mm(namesake, out, user_id="bo")
    assert answer(out, user_id="ann").count("A red wall.") == 1
    assert "grey" not in answer(out, user_id="ann", run_id="tuesday")
    assert "red" not in answer(out, user_id="bo")
    for ids in ({}, {"user_id": "cy"}, {"user_id": "ann", "run_id": "friday"}):
        with pytest.raises(InputError, match="holds no video that was added with"):
            answer(out, **ids)


def test_the_agent_is_shown_nothing_of_another_user(memory, server, video, namesake, out):
    memory.add_mm(video, out, user_id="ann")
    memory.add_mm(namesake, out, user_id="bo")
    server.requests.clear()
    browse, finish = ("global_browse_tool", {"query": "wall"}), ("finish", {"answer": "grey"})
    server.script(Say(tool_calls=[browse]), "One wall.", Say(tool_calls=[finish]))
    memory.search_mm("Which colour?", out, user_id="bo")
    sent = json.dumps([request.body for request in server.requests])
    assert "grey wall" in sent and "red wall" not in sent


def test_a_video_stays_private_when_its_frames_or_owner_are_lost(memory, video, out, caplog):
    memory.add_mm(video, out, user_id="ann")
    shutil.rmtree(out / "frames")
    assert "A red wall." in answer(out, user_id="ann")
    with pytest.raises(InputError, match="holds no video"):
        answer(out)
    for path in out.rglob("owner.json"):
        path.write_text("{")
    with pytest.raises(InputError, match="holds no video"):
        answer(out)
    assert "owner.json cannot be read" in caplog.text


def test_two_owners_of_one_video_share_the_cost_and_no_words(
    memory, server, video, out, subtitles, lab_home
):
    memory.add_mm(video, out, subtitle_path=subtitles("The code is xylophone."), user_id="ann")
    memory.add_mm(video, out, user_id="bo")
    assert len(server.chats) == 3  # Only the clip that Ann subtitled is described twice.
    assert "xylophone" in answer(out, user_id="ann")
    assert "xylophone" not in answer(out, user_id="bo")
    memory.delete_all("ann")
    assert holding("xylophone", out, lab_home) == []
    assert "A red wall." in answer(out, user_id="bo") and list(out.rglob("*.jpg"))
    memory.add_mm(video, out, user_id="bo")
    assert len(server.chats) == 3 and len(list(out.glob("vdb/*"))) == 1
    memory.delete_all("bo")
    assert left_in(out) == set()


def test_erase_mm_leaves_the_video_in_no_file(memory, video, out, subtitles, tmp_path, lab_home):
    memory.add("I like tea.", user_id="ann", infer=False)
    memory.add_mm(video, out, subtitle_path=subtitles("First xylophone."), user_id="ann")
    memory.add_mm(video, tmp_path / "second", clip_secs=20, user_id="ann")  # It replaces the clips.
    clip = memory.engine.select()[-1]
    memory.engine.add([Record("A derived wall.", scope=clip.scope, parents=(clip.id,))])
    memory.flush()
    memory.erase_mm(video, user_id="ann")
    assert left_in(out) == left_in(tmp_path / "second") == set()
    assert holding("xylophone", lab_home) == holding("wall", lab_home) == []
    assert texts(memory.get_all(user_id="ann")) == ["I like tea."]
    assert video.is_file()


@pytest.mark.parametrize("how", ["path", "file name", "name", "checksum"])
def test_erase_mm_needs_neither_the_file_nor_the_folder(memory, video, out, lab_home, how):
    memory.add_mm(video, out)
    ways = {"path": video, "file name": "walls.mp4", "name": "walls"}
    wanted = ways.get(how) or file_checksum(video)[:12]
    video.unlink()
    shutil.rmtree(out)
    memory.erase_mm(wanted, out)
    assert holding("wall", lab_home) == [] and not out.exists()


def test_erase_mm_finds_a_renamed_video_in_a_moved_folder(memory, video, out, tmp_path):
    memory.add_mm(video, out, user_id="ann")
    moved = out.rename(tmp_path / "moved")
    memory.erase_mm(video.rename(tmp_path / "new.mp4"), moved, user_id="ann")
    assert left_in(moved) == set() and memory.engine.select() == []


def test_erase_mm_takes_only_the_video_and_owner_that_it_is_given(memory, video, namesake, out):
    for path, user in ((video, "ann"), (namesake, "ann"), (video, "bo")):
        memory.add_mm(path, out, user_id=user)
    with pytest.raises(InputError, match=r"no user_id.*videos: none"):
        memory.erase_mm(video, out)
    with pytest.raises(InputError, match=f"several videos.*{file_checksum(namesake)[:12]}"):
        memory.erase_mm("walls", user_id="ann")
    with pytest.raises(InputError, match="must be a video's path"):
        memory.erase_mm("", user_id="ann")
    video.unlink()
    memory.erase_mm(video, out, user_id="ann")
    with pytest.raises(InputError, match="No video"):
        memory.erase_mm(video, out, user_id="ann")
    assert found(memory, user_id="ann") == {"A grey wall."}
    assert "grey" in answer(out, user_id="ann") and "red" not in answer(out, user_id="ann")
    assert "A red wall." in found(memory, user_id="bo") and "red" in answer(out, user_id="bo")


def test_erasure_removes_drafts_and_no_file_that_lab_did_not_write(memory, video, out):
    theirs = ["vdb/walls/walls_vdb.json", "frames/walls/frames/frame_n000000.jpg"]
    name = f"walls-{file_checksum(video)[:12]}"
    theirs += [f"frames/{name}/frames/cover.jpg", f"captions/{name}/ckpt/notes.json"]
    drafts = [
        f"frames/{name}/frames/.draft-a1/x.jpg",
        f"captions/{name}/.captions.json.{0:032}.part",
    ]

    def write(paths):
        for path in paths:
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            (out / path).write_text("{}")

    write(theirs)
    memory.add_mm(video, out)
    write(drafts)
    memory.erase_mm("walls", out)
    assert {path for path in left_in(out) if (out / path).is_file()} == set(theirs)
    assert {(out / path).read_text() for path in theirs} == {"{}"}


def test_a_video_that_could_not_be_described_is_erased_too(memory, server, video, out):
    server.script(Fault(400))
    with pytest.raises(ModelError):
        memory.add_mm(video, out, user_id="ann")
    assert list(out.rglob("*.jpg"))
    memory.delete_all("ann")
    assert left_in(out) == set()


def test_delete_all_and_reset_remove_the_files_of_what_they_erase(memory, video, namesake, out):
    memory.add_mm(video, out, user_id="ann", run_id="monday")
    memory.add_mm(namesake, out)
    memory.delete_all("ann", run_id="tuesday")
    assert "red" in answer(out, user_id="ann")
    memory.delete_all(run_id="monday")
    assert holding("red wall", out) == [] and "grey" in answer(out)
    memory.reset()
    assert left_in(out) == set()


def test_an_erasure_that_fails_says_why_and_can_be_repeated(memory, video, out, monkeypatch):
    memory.add_mm(video, out, user_id="ann")
    unlink = Path.unlink

    def refuse_captions(path, **options):
        if path.name == "captions.json":
            raise PermissionError("read-only")
        unlink(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", refuse_captions)
        with pytest.raises(StoreError, match=r"'walls'.*read-only.*writable"):
            memory.delete_all("ann")
    assert "A red wall." in found(memory, user_id="ann")
    memory.delete_all("ann")
    assert left_in(out) == set()


def test_an_erasure_waits_for_the_add_that_is_under_way(memory, server, video, out):
    asked, go_on = threading.Event(), threading.Event()

    def slowly(request):
        asked.set()
        go_on.wait(30)
        return colour_captions(request)

    server.script(slowly)
    with ThreadPoolExecutor(2) as pool:
        adding = pool.submit(memory.add_mm, video, out, user_id="ann")
        assert asked.wait(30)
        erasing = pool.submit(memory.erase_mm, video, user_id="ann")
        with pytest.raises(TimeoutError):
            erasing.result(0.3)
        go_on.set()
        adding.result(), erasing.result()
    assert left_in(out) == set() and memory.engine.select() == []


def test_a_folder_that_names_no_owner_belongs_to_no_user(memory, server, video, out):
    add_without_records(memory, video, out)
    assert "[walls 00:00:00 to 00:00:10] A red wall." in answer(out)
    with pytest.raises(InputError, match="holds no video"):
        answer(out, user_id="ann")
    memory.add_mm(video, out)
    assert len(server.chats) == len(memory.engine.select()) == 2
    memory.reset()
    assert left_in(out) == set()


@pytest.mark.parametrize("gone", [[], ["walls.mp4"], ["walls.mp4", "out/frames"], ["out/frames"]])
def test_clips_without_a_note_are_erased(memory, video, out, tmp_path, lab_home, gone):
    add_without_records(memory, video, out)
    for path in (tmp_path / name for name in gone):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    memory.erase_mm(video, out)
    assert left_in(out) == set() and holding("wall", lab_home) == []


def test_deleted_clips_without_a_note_are_erased(memory, video, out, lab_home):
    add_without_records(memory, video, out)
    for clip in memory.engine.select():
        memory.delete(clip.id)
    shutil.rmtree(out)
    memory.erase_mm(video)
    assert holding("wall", lab_home) == []


def test_erasing_text_loads_no_video_library():
    program = (
        "import sys; from lab.telemem import Memory; m = Memory(); m.delete_all('ann'); m.reset();"
        "print(sorted({'av', 'decord', 'PIL', 'torch'} & sys.modules.keys()))"
    )
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout.strip() == "[]", run.stderr


@pytest.fixture
def exported(server, monkeypatch):
    """Exports the settings of some other program, and stands in for the local vision model."""

    class ColourVision:
        revision = ""

        def ask(self, prompt, images):
            return f"A local {colour_of(images[0])} wall."

    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-another-program")
    monkeypatch.setenv("OPENAI_MODEL", "model-of-another-program")
    monkeypatch.setattr(vision, "is_installed", lambda: True)
    monkeypatch.setattr(vision, "load_vision", lambda name: ColourVision())


@pytest.mark.parametrize(
    "vlm",
    [
        {},
        {"VIDEO_FPS": 1, "CLIP_SECS": 5, "temperature": 0, "LITE_MODE": False},
        {"vlm_model": "HuggingFaceTB/SmolVLM-500M-Instruct"},
        {"vlm_model": "~/models/eyes", "OPENAI_API_KEY": "for-the-embedder"},
        {"vlm_model": "a-folder"},
        {"vlm_client": "local", "vlm_model": "eyes", "vlm_api_key": "unused"},
        {"vlm_api_key": " "},
        {"emb_model": "sentence-transformers/all-MiniLM-L6-v2"},
    ],
)
def test_the_environment_sends_nothing(exported, server, video, out, subtitles, monkeypatch, vlm):
    monkeypatch.chdir(out.parent)
    Path("a-folder").mkdir()
    memory = Memory({"vlm": vlm})
    memory.add_mm(video, out, subtitle_path=subtitles("Hello."))
    assert "A local red wall." in memory.search_mm("red wall", out)[-1]["content"]
    assert server.requests == []


def test_a_hugging_face_embedder_runs_in_the_process(exported):
    encoder = VideoSettings.read({"emb_model": "BAAI/bge-small-en"}).encoder(None)
    assert type(encoder).__name__ == "SentenceEncoder"


@pytest.mark.parametrize(
    ("vlm", "model"),
    [
        ({"vlm_model": "eyes"}, "eyes"),
        ({"vlm_api_key": "own"}, DEFAULT_MODEL),
        ({"OPENAI_API_KEY": "own"}, DEFAULT_MODEL),
        ({"vlm_api_key": "own", "vlm_model": "qwen/qwen-vl"}, "qwen/qwen-vl"),
    ],
)
def test_frames_go_to_the_endpoint_that_the_section_names(exported, server, video, out, vlm, model):
    Memory({"vlm": vlm}).add_mm(video, out)
    assert [(chat.body["model"], bool(chat.images)) for chat in server.chats] == [(model, True)] * 2


def test_the_llm_of_the_config_is_sent_no_frame(exported, server, video, out):
    memory = Memory({"llm": {"config": {"model": "brain"}}, "vlm": {"LITE_MODE": False}})
    memory.add_mm(video, out)
    look = ("frame_inspect_tool", {"question": "Colour?", "time_ranges_hhmmss": [[0, 5]]})
    server.script(Say(tool_calls=[look]), Say(tool_calls=[("finish", {"answer": "red"})]))
    assert "A local red wall." in str(memory.search_mm("Colour?", out))
    assert [bool(chat.images) for chat in server.chats] == [False, False]

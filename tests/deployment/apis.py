"""TeleMem's and Extremis's APIs on one folder, behind the same few calls."""

from lab.extremis import Config, Extremis
from lab.telemem import Memory
from tests.engine.support import WORDS


def telemem_in(folder, **options):
    store = {"provider": "faiss", "config": {"path": str(folder)}}
    return Memory({"vector_store": store}, **{"encoder": WORDS, **options})


def extremis_in(folder, embedder=WORDS, **settings):
    return Extremis(
        Config(_env_file=None, extremis_home=str(folder), **settings), embedder=embedder
    )


class TeleMemCalls:
    def __init__(self, folder, encoder=WORDS):
        self.api = telemem_in(folder / "telemem", encoder=encoder)
        self.engine = self.api.engine

    def write(self, user, text, run):
        if run:
            dialogue = [{"role": "user", "content": text}]
            self.api.add_batch([dialogue], user_id=user, run_id=run)
        else:
            self.api.add(text, user_id=user)

    def search(self, user, query):
        return [hit["memory"] for hit in self.api.search(query, user_id=user, limit=10)["results"]]

    def erase_user(self, user):
        self.api.delete_all(user)

    def erase(self, memory_id):
        self.api.erase(memory_id)

    def tidy(self, user):
        self.api.compact(user)
        self.api.flush()


class ExtremisCalls:
    def __init__(self, folder, encoder=WORDS):
        self.api = extremis_in(folder / "extremis", encoder, auto_consolidate=False)
        self.engine = self.api.get_local_store().engine

    def write(self, user, text, run):
        self.api.remember(text, conversation_id=run or "default", user_id=user)

    def search(self, user, query):
        return [hit.memory.content for hit in self.api.recall(query, user_id=user)]

    def erase_user(self, user):
        self.api.forget(user_id=user)

    def erase(self, memory_id):
        self.api.forget(memory_id)

    def tidy(self, user):
        self.api.consolidate()
        self.api.compact()


def open_both(folder, encoder=WORDS):
    return {"telemem": TeleMemCalls(folder, encoder), "extremis": ExtremisCalls(folder, encoder)}

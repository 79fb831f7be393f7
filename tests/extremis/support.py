from lab.extremis import Memory
from tests.scripted_server import hashed_words

FILLER = [
    f"{thing} {state}"
    for thing in ("The printer", "The bus", "My neighbour's fence", "The soup", "That novel")
    for state in ("was late again", "needs some paint", "smells odd", "costs too much")
]


def contents(found):
    """Of recall results or of memories."""
    return [(item if isinstance(item, Memory) else item.memory).content for item in found]


def live(mem, layer=None):
    return contents(mem.get_local_store().list_recent(layer, limit=1000))[::-1]


def files_holding(folder, text):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if text.lower().encode() in path.read_bytes().lower()]


class WordEmbedder:
    """An `Embedder` of the user's own, which fails on the texts in `failing`."""

    dim = 384

    def __init__(self, failing=()):
        self.failing = set(failing)

    def embed(self, text):
        if text in self.failing:
            raise ConnectionError("the embedding service is down")
        return hashed_words(text, self.dim).tolist()

    def embed_batch(self, texts):
        return [self.embed(text) for text in texts]

from datetime import UTC, datetime, timedelta

from lab.models.encoder import FunctionEncoder
from tests.scripted_server import hashed_words

WORDS = FunctionEncoder("words", lambda texts: [hashed_words(text) for text in texts])
START = datetime(2024, 1, 1, tzinfo=UTC)


def day(n):
    return START + timedelta(days=n)


def texts(found):
    return [getattr(item, "memory", item).text for item in found]


def files_holding(folder, secret):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if secret.lower().encode() in path.read_bytes().lower()]

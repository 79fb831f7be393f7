"""Tells whether two named places are surely apart, so that living in one rules out the other.

Words alone cannot tell this: a move from London to Hackney reads like one from Lisbon to Porto.
`places.csv` is an extract of GeoNames (geonames.org, CC BY 4.0) that `experiments/write_places.py`
writes. Each row has a name, and then the fields of `_Place`.
"""

import csv
from collections import defaultdict
from functools import cache
from math import cos, hypot, radians
from pathlib import Path
from typing import NamedTuple

from lab.text.words import words

PLACES_FILE = Path(__file__).with_name("places.csv")
_NEAR_KM = 50
"""Two towns that are closer than this may be a city and its district or suburb."""
_KM_PER_DEGREE = 111


class _Place(NamedTuple):
    country: str
    state: str
    latitude: str
    """Is empty for a country or a state."""
    longitude: str
    small: str
    """Is not empty for a town that is listed only because a larger place has its name."""


def key(name: str) -> str:
    """Gives a name as the file lists it: in lower case, without accents or an article."""
    return " ".join(words(name)).removeprefix("the ")


def is_known_place(name: str) -> bool:
    """Is true if the name is that of a country, a US state or a well-known town."""
    return key(name) in _places()


def are_apart(first: str, second: str) -> bool:
    """Is true if both names are known, and neither can mean a place in or near the other."""
    these, those = (_places().get(key(name), []) for name in (first, second))
    return bool(these and those) and not any(_may_overlap(a, b) for a in these for b in those)


@cache
def _places() -> dict[str, list[_Place]]:
    found = defaultdict(list)
    with PLACES_FILE.open(encoding="utf-8", newline="") as file:
        for name, *place in csv.reader(file):
            found[name].append(_Place(*place))
    return dict(found)


def _may_overlap(a: _Place, b: _Place) -> bool:
    if a.small and b.small:
        return False  # Nobody who writes "London" and "Manchester" means the two in Kentucky.
    if not (a.latitude and b.latitude):
        return a.country == b.country and (a.state == b.state or not (a.state and b.state))
    north, east = float(a.latitude) - float(b.latitude), float(a.longitude) - float(b.longitude)
    return _KM_PER_DEGREE * hypot(north, east * cos(radians(float(a.latitude)))) < _NEAR_KM

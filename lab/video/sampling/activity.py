"""Which frames are worth decoding, judged from the sizes of their packets.

An encoder spends bytes on what changed. So an event shows in the index, before anything is
decoded, as a second that costs more than those around it, or less if the bit rate is regulated.
Shake and grain cost so many bytes that they hide a small event. There, only looking can find one.
"""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lab.video.decoding.container import PacketIndex
from lab.video.decoding.reader import Video
from lab.video.pictures import compare_pixels, distance
from lab.video.sampling.stabilizer import Stabilizer

AROUND = 30
"""How many seconds on each side set a second's usual cost."""
UNUSUAL = 1.3
"""A second whose cost is within this factor of the usual cost counts as ordinary."""
STANDS_OUT = 1.5
"""Packet sizes are informative if some three seconds cost this many times the usual."""
FROZEN = 0.01
"""An ordinary second counts as frozen if its packets are below this share of a key frame's."""
EMPTY_BYTES, PIXELS_PER_BYTE = 30, 5_000
"""A screen is idle if its usual packet has at most these bytes, and one for so many pixels."""
FREE_SECONDS = 120
"""This many seconds of any video may be decoded, as skipping them would save little time."""
BLIND_SECONDS = 30
"""Where key frames are further apart than this, the frames between are decoded unless frozen."""
GRAINY = 0.15
"""Packets that usually cost this share of a key frame hide what happens in a still scene."""
STILL = 0.15
"""A scene counts as still if, shake aside, it moves by less than this `distance` in a glance."""
GLANCE_SECONDS = 0.3
GLANCE_EVERY = 60
"""The scene is glanced at once in this many seconds."""


def worth_decoding(video: Video, probes: np.ndarray, effort: float) -> np.ndarray:
    """Picks the key frames, and the most active share `effort` of the frames `probes`.

    Beyond that share, it picks the probes at which a still screen changes, and those of which the
    packets say nothing.
    """
    index = video.index
    # What follows a key frame within the same second is no reason to decode what came before it.
    next_key = np.append(index.times[index.keys], np.inf)[index.keys.searchsorted(probes, "right")]
    seconds = np.minimum(index.times[probes], next_key - 1).clip(0).astype(int)
    activity = _activity(index)[seconds]
    groups = np.unique([0, *probes.searchsorted(index.keys), len(probes)])
    blind = np.zeros(len(probes), bool)
    for first, stop in pairwise(groups):
        # Decoding a frame decodes all since its key frame, so those get its activity too.
        activity[first:stop] = np.maximum.accumulate(activity[first:stop][::-1])[::-1]
        blind[first:stop] = np.ptp(index.times[probes[first:stop]]) > BLIND_SECONDS
    chosen = blind
    allowance = round(len(probes) * max(effort, FREE_SECONDS / index.duration))
    chosen[np.argsort(-activity, kind="stable")[:allowance]] = True
    if not chosen[activity > 0].all():
        chosen |= _hidden(video, index.times[probes])
    keys = _spaced_keys(index, 2)
    chosen &= activity > 0
    chosen |= _redrawn(video, keys, probes)
    return np.unique(np.concatenate([[0], keys, probes[chosen]]))


def _spaced_keys(index: PacketIndex, seconds: float) -> np.ndarray:
    """Gives at most one key frame in so many seconds, as some files have no other frames."""
    return index.keys[np.unique(index.times[index.keys] // seconds, return_index=True)[1]]


def _redrawn(video: Video, keys: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """Tells which probes of an idle screen lie between two key frames that differ.

    One new digit costs no more bytes than the encoder spends on sharpening an old picture.
    """
    index = video.index
    keys = np.union1d(keys, [0])
    empty = EMPTY_BYTES + index.width * index.height / PIXELS_PER_BYTE
    idle = _usual(_costs(index)[0])[index.times[keys].astype(int)] < empty
    redrawn = idle.copy()
    places = np.flatnonzero(idle | np.append(False, idle[:-1]))
    pictures = (np.asarray(frame.image) for frame in video.read(keys[places]))
    for place, pair in zip(places, pairwise(pictures), strict=False):
        redrawn[place] = idle[place] and compare_pixels(*pair).changed.any()
    return np.asarray(redrawn[keys.searchsorted(probes, "right") - 1])


def _hidden(video: Video, times: np.ndarray) -> np.ndarray:
    """Tells at which times the scene is still, and shake or its costly packets hide any event."""
    index = video.index
    starts = index.times[_spaced_keys(index, GLANCE_EVERY)] if len(index.keys) else np.zeros(1)
    still, shaken = _glances(video, starts)
    mean, _ = _costs(index)
    grainy = _usual(mean)[starts.astype(int)] > GRAINY * _key_size(index)
    regulated = _against_usual(_windows(mean, 1).mean(axis=1)).max() < STANDS_OUT
    # One glance may fall on an event or on a film's quiet moment, so the nearest three vote.
    votes = sliding_window_view(still & (shaken | grainy | regulated), min(3, len(starts)))
    nearest = ((starts[1:] + starts[:-1]) / 2).searchsorted(times)
    return np.asarray(votes.mean(axis=1)[(nearest - 1).clip(0, len(votes) - 1)] >= 0.5)


def _glances(video: Video, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tells whether the scene is still just after each time, and whether the camera moves."""
    firsts = video.showing(starts)
    lasts = video.showing((starts + GLANCE_SECONDS).clip(max=video.duration))
    still, shaken = np.ones(len(starts), bool), np.zeros(len(starts), bool)
    numbers = np.union1d(firsts, lasts)
    for number, frame in zip(numbers, video.read(numbers), strict=False):
        glance = firsts.searchsorted(number, "right") - 1
        if number == firsts[glance]:
            stabilizer = Stabilizer()
            before = stabilizer.sketch(frame.image)
        else:
            still[glance] = distance(before, stabilizer.sketch(frame.image)) < STILL
            shaken[glance] = stabilizer.moved
    return still, shaken


def _costs(index: PacketIndex) -> tuple[np.ndarray, np.ndarray]:
    """For each second, the mean and the largest packet, key frames aside."""
    seconds = index.times.astype(int)
    counted = np.ones(len(seconds), bool)
    if 2 * len(index.keys) <= len(seconds):
        counted[index.keys] = False
    frames = np.bincount(seconds[counted], minlength=seconds[-1] + 1)
    mean = np.bincount(seconds[counted], index.sizes[counted], len(frames)) / frames.clip(1)
    peak = np.zeros(len(frames))
    np.maximum.at(peak, seconds[counted], index.sizes[counted])
    return mean, peak


def _activity(index: PacketIndex) -> np.ndarray:
    """Gives the factor by which each second's cost stands out, or 0 where the picture is frozen."""
    mean, peak = _costs(index)
    rise = _against_usual(mean)
    activity = np.max([rise, np.sqrt(1 / rise), np.sqrt(_against_usual(peak))], axis=0)
    activity[(activity < UNUSUAL) & (peak < FROZEN * _key_size(index))] = 0
    return _windows(activity, 1)[:, :2].max(axis=1)  # One more second shows that it is over.


def _against_usual(cost: np.ndarray) -> np.ndarray:
    return (cost + 1) / (_usual(cost) + 1)


def _usual(cost: np.ndarray) -> np.ndarray:
    return np.asarray(np.median(_windows(cost, AROUND), axis=1))


def _key_size(index: PacketIndex) -> float:
    return float(np.median(index.sizes[index.keys])) if len(index.keys) else 0


def _windows(values: np.ndarray, reach: int) -> np.ndarray:
    return sliding_window_view(np.pad(values, reach, "reflect"), 2 * reach + 1)

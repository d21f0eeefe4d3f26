"""Numbering the distinct keys, and bringing each key's rows together, in time proportional to the rows."""

import numpy as np

from fastreg.kernels import lanes, simd
from fastreg.kernels.jit import inline, kernel

_LOOK_AHEAD = 32  # rows
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which spreads regular keys evenly


@kernel
def number_keys(words: np.ndarray, numbers: np.ndarray) -> int:
    """Number the rows of `words` in order of first appearance, equal rows alike. Returns how many differ."""
    firsts, distinct, bits = np.empty(len(words), np.intp), 0, 10
    table = np.zeros(2**bits, np.intp)  # one more than a number, so that 0 is a free slot
    for row in range(len(words)):
        slot = _find_slot(table, bits, words, firsts, row)
        if not table[slot]:
            firsts[distinct] = row
            distinct += 1
            table[slot] = distinct
        numbers[row] = table[slot] - 1
        if 4 * distinct > len(table):
            bits += 1
            table = np.zeros(2**bits, np.intp)
            for number in range(distinct):
                table[_find_slot(table, bits, words, firsts, firsts[number])] = number + 1
    return distinct


@inline
def _find_slot(table: np.ndarray, bits: int, words: np.ndarray, firsts: np.ndarray, row: int) -> int:
    """The slot that holds this row's key, or else the free one where it belongs."""
    mixed = np.uint64(0)
    for k in range(words.shape[1]):
        mixed = ((mixed >> np.uint64(32)) ^ mixed ^ words[row, k]) * _MIXER
    slot = np.intp(mixed >> np.uint64(64 - bits))
    while table[slot] and not _are_equal(words, row, firsts[table[slot] - 1]):
        slot = slot + 1 if slot + 1 < len(table) else np.intp(0)
    return int(slot)


@inline
def _are_equal(words: np.ndarray, a: int, b: int) -> bool:
    are_equal = True
    for k in range(words.shape[1]):
        are_equal &= words[a, k] == words[b, k]
    return are_equal


@kernel
def count_numbers(numbers: np.ndarray, counts: np.ndarray) -> None:
    for number in numbers:
        counts[number] += 1


@kernel
def place_rows(numbers: np.ndarray, first: int, last: int, positions: np.ndarray, order: np.ndarray) -> None:
    """Put each of those rows at its number's position in `order`, and move that position on."""
    for row in range(first, last):
        if row + _LOOK_AHEAD < last:
            lanes.prefetch(simd.address_of(order) + 8 * positions[numbers[row + _LOOK_AHEAD]])
        order[positions[numbers[row]]] = row
        positions[numbers[row]] += 1

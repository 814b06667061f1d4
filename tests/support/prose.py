"""Made-up text that is the same on every run."""

from random import Random

_LETTERS = {
    "latin": "eeeeetttaaaooiinnsshhrrdllcumwfgypbvk",
    "russian": "ооооеееаааииннттссррввллкмдпуяыьгзбчйхжшю",
    "chinese": "".join(map(chr, range(0x4E00, 0x4E00 + 3000))),
}


def prose(seed, words=120, script="latin", changed=0):
    """`changed` words, spread evenly, differ from those of the same seed."""
    made = _words(Random(seed), words, script)
    for n, other in enumerate(_words(Random(f"{seed} {changed}"), changed, script), 1):
        made[n * words // (changed + 1)] = other
    return ("" if script == "chinese" else " ").join(made)


def _words(random, count, script):
    lengths = (1 if script == "chinese" else random.randint(2, 8) for _ in range(count))
    return ["".join(random.choices(_LETTERS[script], k=length)) for length in lengths]

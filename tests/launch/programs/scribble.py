"""scribble.py SEED: overwrites words of its own arena at random, and exits with 3."""

import os
import random
import struct
import sys

HEAP_WORDS, TREE_WORDS, HEADER_BYTES = 4000, 2000, 2400


def main() -> None:
    chance = random.Random(int(sys.argv[1]))
    arena = os.open(os.environ["PROFILE_HPC_ARENA"].partition(":")[2], os.O_WRONLY)
    tree = os.fstat(arena).st_size // 2
    for start, words in ((HEADER_BYTES, HEAP_WORDS), (tree, TREE_WORDS)):
        for _ in range(40):
            word = chance.getrandbits(chance.choice((3, 12, 32)))
            os.pwrite(arena, struct.pack("I", word), start + 4 * chance.randrange(words))
    os._exit(3)


main()

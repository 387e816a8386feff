"""Splitting a range of seeds into blocks, one job each, around the blocks that are already on disk."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from flockcast.dynamics.run import run_bytes
from flockcast.pipeline.keys import Block, Seeds
from flockcast.pipeline.layout import stored_blocks

_SIZES = (1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000)
_WORK_A_BLOCK = 2e9  # particle-steps: about half a minute
_BYTES_A_BLOCK = 1e8
_BLOCKS_A_REQUEST = 20  # beyond this many, longer jobs are better than more jobs


def cover(wanted: Block) -> list[Block]:
    """Blocks that hold all of `wanted`'s runs. They may hold other seeds too, and other times if it needs none.

    A run's numbers are the same in any block, so what exists is used. Blocks that an earlier plan would have
    made come first, so that planning again changes nothing.
    """
    size, stored = _block_size(wanted), _stored_like(wanted)
    blocks, first, last = [], wanted.seeds.first, wanted.seeds.last

    def preference(block: Block) -> tuple[bool, int, int, str]:
        planned = block.times == wanted.times and block.seeds.first == first and block.seeds.last <= end
        return planned, min(block.seeds.last, last), -len(block.seeds), str(block)

    while first <= last:
        end = min(last, first + size - 1)
        if holders := [block for block in stored if block.seeds.first <= first <= block.seeds.last]:
            blocks.append(max(holders, key=preference))
        else:
            end = min([end, *(block.seeds.first - 1 for block in stored if block.seeds.first > first)])
            blocks.append(replace(wanted, seeds=Seeds(first, end)))
        first = blocks[-1].seeds.last + 1
    return blocks


def _block_size(wanted: Block) -> int:
    n = wanted.condition.n
    by_work = max(_WORK_A_BLOCK / (n * (wanted.steps + 1)), len(wanted.seeds) / _BLOCKS_A_REQUEST)
    by_memory = _BYTES_A_BLOCK / run_bytes(wanted.condition, wanted.steps, len(wanted.times))
    return max(size for size in _SIZES if size <= max(1, min(by_work, by_memory)))


def _stored_like(wanted: Block) -> list[Block]:
    def course(block: Block) -> tuple[object, ...]:
        return block.steps, block.rerun, block.start, block.every, block.sampled

    stored = _stored(Path.cwd(), wanted.condition)
    return [block for block in stored if course(block) == course(wanted) and wanted.times in ((), block.times)]


_stored = cache(stored_blocks)  # the plan must not shift while the workflow adds files

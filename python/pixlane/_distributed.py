"""A loader's place among the ranks of a job."""

import sys
from typing import Any

from ._errors import InvalidArgument, whole_number


def _group() -> Any:
    """Return ``torch.distributed`` if it has several ranks, without importing PyTorch."""
    module = sys.modules.get("torch.distributed")
    is_started = module is not None and module.is_available() and module.is_initialized()
    return module if module and is_started and module.get_world_size() > 1 else None


class Ranks:
    """The rank and the world size that a loader's three parameters stand for."""

    def __init__(self, rank: int | None, world_size: int | None, distributed: bool | None) -> None:
        if distributed not in (None, True, False):
            raise InvalidArgument(f"distributed is {distributed!r}; it must be True or False")
        if distributed is not None and (rank is not None or world_size is not None):
            raise InvalidArgument("give either distributed, or rank and world_size, but not both")
        self._distributed = distributed
        self._group = _group() if distributed else None
        if self._group is not None:
            rank, world_size = self._group.get_rank(), self._group.get_world_size()
        self._is_chosen = None not in (rank, world_size) or distributed not in (None, True)
        self.rank = whole_number("rank", 0 if rank is None else rank, 0, 2**31 - 1)
        self.size = whole_number(
            "world_size", 1 if world_size is None else world_size, 1, 2**31 - 1
        )
        self.check_still_alone()

    def check_still_alone(self) -> None:
        """Raise if every rank of ``torch.distributed`` would get the same samples unasked."""
        if self._is_chosen or _group() is None:
            return
        if self._distributed:
            raise InvalidArgument(
                "this loader has distributed=True, but was made before torch.distributed was "
                "started; make it after init_process_group"
            )
        raise InvalidArgument(
            "torch.distributed has several ranks, and each would get the same samples; pass "
            "distributed=True to share them out, or distributed=False to read them all on each rank"
        )

    def gather(self, value: Any) -> list[Any]:
        """Return every rank's value. Without ``distributed=True``, return only this one's."""
        values = [value]
        if self._group is not None:
            values *= self.size
            self._group.all_gather_object(values, value)
        return values

    def check_equal(self, facts: dict[str, Any]) -> None:
        """Raise on every rank unless they all have the same facts."""
        first, *others = self.gather(facts)
        for rank, other in enumerate(others, 1):
            for name in facts:
                if other[name] != first[name]:
                    raise InvalidArgument(
                        f"the ranks cannot agree on an order: {name} is {first[name]} on rank 0, "
                        f"but {other[name]} on rank {rank}"
                    )

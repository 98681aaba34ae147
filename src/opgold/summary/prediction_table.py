"""Where a real accelerator took something other than `opgold place` predicts."""

from collections.abc import Sequence

from opgold.engine.results import Result

_MOST_SHOWN = 20


def render(results: Sequence[Result]) -> list[str]:
    found = [result for result in results if "disagreement" in result.details]
    lines = [f"  {each.case} on {each.target}: {each.details['disagreement']}" for each in found[:_MOST_SHOWN]]
    more = [f"  and {len(found) - _MOST_SHOWN} more, in the results"] if found[_MOST_SHOWN:] else []
    return ["Placements that disagree with the prediction:", *lines, *more] if found else []

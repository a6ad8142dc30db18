"""The answers from which screening learns what is usual for a question."""

from collections.abc import Sequence
from dataclasses import dataclass

from sag_core.common.sampling import stratified_order
from sag_core.records import Answer, Question

_MOST_PEERS = 600
_ENOUGH_SCORED = 25
"""With this many answers that a person scored, unscored ones, which may be gamed, are left out."""


@dataclass(frozen=True)
class PeerSample:
    """The texts of some of a question's answers, in random order."""

    earning: tuple[str, ...]
    """Those that a person gave points."""
    others: tuple[str, ...]


def sample_peers(question: Question, peers: Sequence[Answer]) -> PeerSample:
    """A few hundred distinct texts, with the scored ones first."""
    scored = {peer.text: peer for peer in peers if peer.score is not None}
    chosen = stratified_order(list(scored.values()), "screen")
    if len(scored) < _ENOUGH_SCORED:
        unscored = {peer.text: peer for peer in peers if peer.text not in scored}
        chosen += stratified_order(list(unscored.values()), "screen")
    lowest = question.scale.lowest if question.scale else 0
    earning: list[str] = []
    others: list[str] = []
    for peer in chosen[:_MOST_PEERS]:
        has_points = peer.score is not None and peer.score > lowest
        (earning if has_points else others).append(peer.text)
    return PeerSample(tuple(earning), tuple(others))

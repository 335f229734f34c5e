"""The tracers, their names, imaging windows and Centiloid equations."""

import re
from dataclasses import dataclass

from amyloidpet.errors import InputError


@dataclass(frozen=True)
class Tracer:
    code: str
    name: str
    pattern: str  # matches its names, lower-cased, with each run of punctuation as one space
    window_minutes: tuple[float, float]  # after injection: the one that its Centiloid equation was made for
    earliest_minutes: float  # before this the image is perfusion as much as amyloid
    centiloid_line: tuple[float, float] | None  # slope and intercept on the standard masks' SUVR


TRACERS = {
    tracer.code: tracer
    for tracer in (
        Tracer("FBB", "florbetaben", r"fbb|florbetaben|neuraceq|av ?1|bay ?94 ?9172", (90, 110), 45, (153.4, -154.9)),
        Tracer("FMM", "flutemetamol", r"fmm|flute(metamol)?|vizamyl|ge ?067", (90, 110), 60, (121.42, -121.16)),
        Tracer("FPN", "florapronol", r"fpn|florapronol|alzavue|fc ?119s?", (60, 80), 30, None),
        Tracer("FBP", "florbetapir", r"fbp|florbetapir|amyvid|av ?45", (50, 70), 30, (175.0, -182.0)),
        Tracer("PiB", "Pittsburgh compound B", r"pib|pittsburgh", (50, 70), 40, (100 / 1.067, -100.9 / 1.067)),
        Tracer(
            "NAV4694", "flutafuranol", r"nav|(nav|azd) ?4694|flutafuranol", (50, 70), 40, (100 / 1.174, -102.8 / 1.174)
        ),
    )
}
_NOT_AMYLOID = (
    r"fdg|fl[uo]+r[ou]?o?de[s]?oxy ?glucose|fludeoxyglucose|flortaucipir|tauvid|av ?1451|t807|mk ?6240|pi ?2620|ro ?948"
    r"|psma|dotatate|dotatoc|f?dopa|fluorodopa|fet|raclopride|fp ?cit|ucb ?j|methionine|choline|fluciclovine"
)
NEGATIVE_BELOW_CENTILOID = 10
POSITIVE_ABOVE_CENTILOID = 30


def recognise_tracer(text: str) -> Tracer | None:
    return next((tracer for tracer in TRACERS.values() if _mentions(text, tracer.pattern)), None)


def choose_tracer(asked: str | None, in_metadata: str) -> Tracer:
    """The tracer that the user named, or else the one in the scan's metadata. The two must not disagree."""
    known = ", ".join(TRACERS)
    named = recognise_tracer(asked) if asked else None
    if asked and not named:
        raise InputError(f"unknown tracer '{asked}'; use one of {known}")
    recorded = recognise_tracer(in_metadata)
    if not recorded and (other := _mentions(in_metadata, _NOT_AMYLOID)):
        raise InputError(f"the scan's metadata names {other.upper()}, which is no amyloid tracer; give an amyloid scan")
    if named and recorded and named != recorded:
        raise InputError(f"the tracer {named.code} contradicts the scan's metadata, {recorded.code}; mend one of them")
    if chosen := named or recorded:
        return chosen
    raise InputError(f"the scan's metadata names no tracer; give --tracer, one of {known}")


def centiloid_band(centiloid: float) -> str:
    """AMYPAD's bands."""
    if centiloid < NEGATIVE_BELOW_CENTILOID:
        return "negative"
    return "positive" if centiloid > POSITIVE_ABOVE_CENTILOID else "intermediate"


def _mentions(text: str, pattern: str) -> str:
    words = re.sub(r"[^a-z0-9]+", " ", text.lower())
    match = re.search(rf"\b(?:18 ?f|f ?18|11 ?c|c ?11)?({pattern})(?:f18)?\b", words)
    return match[1] if match else ""

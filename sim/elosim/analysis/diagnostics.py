from elosim.rating.curve import Curve

DIAGNOSTICS: dict[str, str] = {}


def diagnose(curve: Curve) -> dict[str, str]:
    return {}

"""Prints a ratio beside its goal."""


def judged(ratio: float, goal: str, is_met: bool) -> str:
    return f"{ratio:7.{0 if ratio >= 100 else 2 if ratio < 2 else 1}f}x (goal {goal}: {'met' if is_met else 'MISSED'})"


def at_least(ratio: float, goal: float) -> str:
    return judged(ratio, f"{goal:g} or more", ratio >= goal)


def at_most(ratio: float, goal: float) -> str:
    return judged(ratio, f"{goal:g} or less", ratio <= goal)

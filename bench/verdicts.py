"""How the benchmarks in Python report a target."""


def verdict(share: float, target: int) -> str:
    return f"{share:.0f}% of its speed, {target}% {'met' if round(share) >= target else 'MISSED'}"

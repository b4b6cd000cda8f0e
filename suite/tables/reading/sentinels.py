"""Numbers such as -999 that stand for "missing" in a column of measurements."""

import numpy as np

NINES = [99, 99.9, *(float("9" * digits + end) for digits in range(3, 11) for end in ("", ".9", ".99"))]
USUAL_CODES = np.array([*NINES, *(-code for code in NINES), -99.99, -999.25])
# How many times the size of the other values a code must lie beyond them. A row of nines needs less proof.
NINES_GAP, OTHER_GAP = 3, 10
FEWEST_OTHER_VALUES = 10
FEWEST_REPEATS, SMALLEST_SHARE = 3, 0.01


def find_sentinels(numbers: np.ndarray) -> list[float]:
    numbers = numbers[~np.isnan(numbers)]
    ends = [numbers.min(initial=np.inf), numbers.max(initial=-np.inf)]
    if not any(end.is_integer() or end in USUAL_CODES for end in ends):  # spares most measurements the sorting
        return []
    values, counts = np.unique(numbers, return_counts=True)
    nines = np.isin(values, USUAL_CODES)
    suspects = nines | np.isin(values, ends)
    found = []
    for value, count, usual in zip(values[suspects].tolist(), counts[suspects], nines[suspects], strict=True):
        others = values[~nines & (values != value)]
        # A large number in most rows is a state, such as "never", and says more than a missing value would.
        if len(others) < 2 or (value > 0 and 2 * count > len(numbers)):
            continue
        gap, size = max(others[0] - value, value - others[-1]), np.abs(others).max()
        if usual and value < 0:
            is_code = others[0] >= 0 or gap > size
        elif usual:
            is_code = gap > NINES_GAP * size
        else:
            repeats = count >= max(FEWEST_REPEATS, SMALLEST_SHARE * len(numbers))
            is_code = repeats and value.is_integer() and len(others) > FEWEST_OTHER_VALUES and gap > OTHER_GAP * size
        if is_code:
            found.append(value)
    return found

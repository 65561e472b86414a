"""Compiled scan of delimited text."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

ZERO, NINE, POINT, MINUS, PLUS, SPACE, TAB, LOWER_E, UPPER_E = b"09.-+ \teE"
MAX_DIGITS, MAX_EXPONENT = 18, 280  # of an int64 mantissa and a float64 value
POWERS_OF_TEN = 10.0 ** np.arange(-MAX_EXPONENT, MAX_EXPONENT + 1)


@njit(cache=True, nogil=True)
def parse_column(
    data: NDArray[np.uint8], newlines: NDArray[np.intp], delimiter: int, column_index: int
) -> NDArray[np.float64]:
    """Parse the cell at `column_index` of each line to about 15 digits; NaN unless it is a plain positive number.

    A space as `delimiter` matches any run of spaces and tabs. Unsigned indices avoid numba's wraparound check.
    """
    values, one = np.full(len(newlines), np.nan), np.uintp(1)
    for line in range(len(newlines)):
        index, stop = np.uintp(newlines[line - 1] + 1 if line else 0), np.uintp(newlines[line])
        remaining = column_index
        if delimiter == SPACE:
            is_after_blank = True
            while index < stop:
                is_blank = (data[index] == SPACE) | (data[index] == TAB)
                remaining -= is_after_blank & (not is_blank)
                if remaining < 0:
                    break
                is_after_blank, index = is_blank, index + one
        else:
            while (index < stop) & (remaining > 0):
                remaining, index = remaining - (data[index] == delimiter), index + one

        mantissa = digit_count = power = is_fraction = 0
        while ZERO <= data[index] <= NINE or (data[index] == POINT and not is_fraction):
            if data[index] == POINT:
                is_fraction = 1
            elif digit_count < MAX_DIGITS:
                mantissa, power = 10 * mantissa + (data[index] & 0xF), power - is_fraction
                digit_count += mantissa > 0
            else:
                power += 1 - is_fraction
            index += one
        if data[index] == LOWER_E or data[index] == UPPER_E:
            sign, exponent = data[index + one], 0
            index += np.uintp(1 + ((sign == MINUS) | (sign == PLUS)))
            while ZERO <= data[index] <= NINE and exponent <= MAX_EXPONENT:
                exponent, index = 10 * exponent + (data[index] & 0xF), index + one
            power += -exponent if sign == MINUS else exponent
        is_complete = ((index == stop) | (data[index] == delimiter)) and ZERO <= data[index - one] <= NINE
        if is_complete and digit_count and abs(power) <= MAX_EXPONENT:
            values[line] = mantissa * POWERS_OF_TEN[power + MAX_EXPONENT]
    return values

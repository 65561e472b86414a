"""The relaxation factor of each Gauss-Seidel sweep, and the convergence tolerance."""

import math
from dataclasses import dataclass

EXACT_ERROR = 1e-13  # relative, for every copy, because scores near 1e-12 still decide ranks
FINE_ERROR, COARSE_ERROR = 1e-4, 0.03  # relative, for all but MAX_UNCONVERGED_FRACTION of the copies
MAX_UNCONVERGED_FRACTION = 0.004  # of the reached copies, in an approximate solve
SMALL_RESTART = 0.35
TINY_RESTART = 0.02


@dataclass(frozen=True)
class Relaxation:
    restart: float
    is_directed: bool
    error: float  # the target relative error

    @property
    def is_approximate(self) -> bool:
        return self.error > EXACT_ERROR

    @property
    def is_over_relaxed(self) -> bool:
        """Successive over-relaxation is known to converge only for a reversible walk."""
        return not self.is_directed and self.restart >= TINY_RESTART

    @property
    def needs_balancing(self) -> bool:
        return not self.is_over_relaxed and self.restart < SMALL_RESTART

    @property
    def max_over_relaxed_sweeps(self) -> int:
        """After this many sweeps, over-relaxation has failed, and the solve restarts without it."""
        return 40 + int(3 * math.log(EXACT_ERROR) / math.log(self._convergence_rate)) if self.is_over_relaxed else 0

    def compute_over_relaxation(self, sweep_count: int) -> float:
        """The relaxation factor minus one."""
        if sweep_count < 3:
            return 0.0
        if sweep_count < self.max_over_relaxed_sweeps:
            return max(0.05, 2 / (1 + math.sqrt(1 - (1 - self.restart) ** 2)) - 1)  # Young's optimum
        if self.restart >= SMALL_RESTART:
            return 0.05  # saves a sweep or two
        return -0.1 if self.restart < 0.05 else 0.0  # under-relaxation damps oscillation on directed cycles

    @property
    def tolerance(self) -> float:
        """An approximate solve cannot resolve changes near its own rounding error."""
        return max(1e-5 if self.is_approximate else EXACT_ERROR, self.estimate_final_change(self.error))

    def estimate_final_change(self, error: float) -> float:
        """The change per sweep at which the remaining error is about `error`."""
        return error * (1 - self._convergence_rate) / self._convergence_rate

    @property
    def _convergence_rate(self) -> float:
        """The approximate factor by which a sweep reduces the error, as measured on real and random networks."""
        unrelaxed_rate = max(0.05, (1 - self.restart) ** (1.6 if self.restart < SMALL_RESTART else 2.4))
        return min(unrelaxed_rate, math.exp(-2 * math.sqrt(self.restart))) if self.is_over_relaxed else unrelaxed_rate

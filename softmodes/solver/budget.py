"""The work that one cell may take."""

import math


class Budget:
    """Counts evaluations of a model's dynamics, or of one derivative of them, at one instant."""

    def __init__(self) -> None:
        self.left = math.inf
        self.spent = 0

    def charge(self, evaluations: int) -> None:
        self.spent += evaluations

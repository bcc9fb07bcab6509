"""What a policy hands to a backend when its circuits also have a closed form."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

BackendT = TypeVar("BackendT", contravariant=True)
ResultT = TypeVar("ResultT", covariant=True)


class Computation(ABC, Generic[BackendT, ResultT]):
    """One quantum computation, described both by its circuits and by its closed form.

    A policy passes it to `Backend.compute`, and never learns which of the two was used. Without
    shots or noise, both must give the same result.
    """

    @abstractmethod
    def closed_form(self) -> ResultT:
        """Return the ideal result, without building a circuit."""

    @abstractmethod
    def measured(self, backend: BackendT) -> ResultT:
        """Return the result that running the circuits on `backend` gives."""

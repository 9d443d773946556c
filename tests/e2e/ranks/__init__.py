"""The side of the tests that runs inside ranks. It uses only the standard library."""

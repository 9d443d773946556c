"""The side of the tests that starts jobs and watches them."""

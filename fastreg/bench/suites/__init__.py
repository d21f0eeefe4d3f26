"""The kinds of suite. `finding` runs in the command, and each adapter's `load` in a worker."""

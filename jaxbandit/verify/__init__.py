"""Each statement of the sources, set against a simulation or an exact computation."""

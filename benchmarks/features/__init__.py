"""Each feature through each interface, beside the obvious script on the reference library."""

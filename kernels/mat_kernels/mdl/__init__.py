"""Hot loops of recover-and-select. They run on the CPU alone, without the GIL."""

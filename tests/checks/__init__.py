"""Programs that tests run in a process of their own, because they change how kernels compile."""

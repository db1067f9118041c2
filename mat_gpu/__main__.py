from mat_gpu.cli import main

main()

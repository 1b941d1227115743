from slowwave.cli import main

main()

from crawlarr.cli import main

main()

from dialoguebert.cli import main

main()

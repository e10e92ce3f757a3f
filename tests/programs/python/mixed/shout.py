import sys


def shout(word):
    return word.upper()


print(shout(sys.argv[1]))

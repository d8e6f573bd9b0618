"""Times sentences in Jsoftware's J, for `src/j_verbs.rs`.

Each line of input is a number of calls and a sentence, with a tab between them.
The answer is the seconds of CPU time that the calls took, and the sum of the result.
"""

import sys
import time
from importlib.metadata import version

from jlang.core import J


def main() -> None:
    j = J()
    print("J", version("jlanguage").rpartition(".")[0], flush=True)
    for line in sys.stdin:
        calls, sentence = line.strip().split("\t")
        j.run(f"sentence =: 3 : 0\n{sentence}\n)")
        total = j["0.0 + +/ , sentence 0"]
        start = time.thread_time()
        j.run(f"{calls} (6!:2) 'sentence 0'")
        print(time.thread_time() - start, total, flush=True)


if __name__ == "__main__":
    main()

// As last_words.c, with iostreams.
#include <csignal>
#include <iostream>
#include <mpi.h>

int main()
{
    std::cout << "before" << '\n';
    MPI_Init(nullptr, nullptr);
    std::cout << "after\n";
    std::raise(SIGKILL);
}

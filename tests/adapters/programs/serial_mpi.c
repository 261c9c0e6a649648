/* A stand-in for MPI such as serial builds link with, or with -DMAIN a program that uses it. */
int MPI_Init(int *argc, char ***argv);
int MPI_Allreduce(const int *in, int *out, int count, int datatype, int operation, int world);

#ifdef MAIN
int main(int argc, char **argv)
{
    int sum = 0;
    return MPI_Init(&argc, &argv) || MPI_Allreduce(&(int){42}, &sum, 1, 2, 3, 4) || sum != 42;
}
#else
int MPI_Init(int *argc, char ***argv)
{
    return !argc || !argv;
}

int MPI_Allreduce(const int *in, int *out, int count, int datatype, int operation, int world)
{
    *out = *in;
    return count != 1 || datatype != 2 || operation != 3 || world != 4;
}
#endif

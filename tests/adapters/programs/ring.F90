! Each rank passes 10 messages of 800 bytes on. BINDING is the module, if mpif.h is not to be used.
program ring
#ifdef BINDING
  use BINDING
#endif
  implicit none
#ifndef BINDING
  include 'mpif.h'
#endif
  integer :: rank, ranks, error, i
  real(8) :: out(100) = 1, in(200), total(4) = 1
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  do i = 1, 10
    call MPI_Sendrecv(out, 100, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), 0, in, 200, &
      MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  end do
  call MPI_Allreduce(MPI_IN_PLACE, total, 4, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  if (total(1) /= ranks) stop 1
  call MPI_Finalize(error)
end program

! The tests know a line by the word in its comment.
module diffusion
contains
  ! The strides are unknown, so the inner loop gets a vector version and a scalar one.
  subroutine smooth(u, v)
    real(8) :: u(:, :), v(:, :), across
    do j = 2, size(u, 2) - 1 ! @j
      do i = 2, size(u, 1) - 1 ! @i
        across = u(i, j - 1) + u(i, j + 1) ! @stencil
        v(i, j) = 0.25d0 * (across + u(i - 1, j) + u(i + 1, j)) ! @stencil
      end do
    end do
  end subroutine
end module

subroutine fill(u, n)
  integer :: n, i
  real(8) :: u(n)
  !$omp parallel do
  do i = 1, n
    u(i) = sqrt(dble(i))
  end do
end subroutine

program heat
  use diffusion
  real(8), allocatable :: u(:, :), v(:, :)
  n = 100 + command_argument_count()
  allocate(u(n, n), v(n, n))
  call fill(u, n * n)
  !$omp parallel
  call smooth(u, v)
  !$omp end parallel
  call show()
contains
  subroutine show()
    print *, v(2, 2)
  end subroutine
end program

include 'profile_hpc.f90'

module phases
contains
  subroutine spin(seconds)
    real, intent(in) :: seconds
    real :: start, now
    integer, volatile :: counter
    integer :: i
    call cpu_time(start)
    now = start
    do while (now - start < seconds)
      do i = 1, 100000
        counter = i
      end do
      call cpu_time(now)
    end do
  end subroutine spin
end module phases

program paused
  use phases
  use profile_hpc
  call spin(0.2)
  call profile_hpc_start()
  call spin(0.3)
  call profile_hpc_stop()
  call spin(0.2)
end program paused

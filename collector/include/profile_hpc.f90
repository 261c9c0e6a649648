! Starts and stops profile-hpc's sampling, for all threads of the calling process.
!
! Compile this file with your program, or put  include 'profile_hpc.f90'  at the top of one source
! file; then  use profile_hpc  and  call profile_hpc_start()  or  call profile_hpc_stop().
! There is nothing to link, and without the profiler these calls do nothing.
module profile_hpc
  use, intrinsic :: iso_c_binding, only: c_int, c_null_ptr, c_ptr, c_size_t
  implicit none
  private
  public :: profile_hpc_start, profile_hpc_stop

  ! The C library ignores these requests, and the collector intercepts them.
  integer(c_int), parameter :: start_request = int(z'70687001', c_int)
  integer(c_int), parameter :: stop_request = int(z'70687002', c_int)

  interface
    function confstr(request, buffer, length) bind(c, name='confstr')
      import :: c_int, c_ptr, c_size_t
      integer(c_int), value :: request
      type(c_ptr), value :: buffer
      integer(c_size_t), value :: length
      integer(c_size_t) :: confstr
    end function confstr
  end interface

contains

  subroutine profile_hpc_start()
    if (confstr(start_request, c_null_ptr, 0_c_size_t) /= 0) return
  end subroutine profile_hpc_start

  subroutine profile_hpc_stop()
    if (confstr(stop_request, c_null_ptr, 0_c_size_t) /= 0) return
  end subroutine profile_hpc_stop

end module profile_hpc

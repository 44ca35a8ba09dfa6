program overrun
  implicit none
  real(8), allocatable :: old(:), new(:)
  integer :: i
  allocate(old(100), new(100))
  old = 1
  !$omp target parallel do map(to: old) map(from: new)
  do i = 1, 100
    new(i) = old(i) + old(i + REACH) ! the overrun
  end do
  if (new(100) /= 2) stop 1
end program

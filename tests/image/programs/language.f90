! OpenMP loops whose results go to a scratch file while five images are saved.
program language
    use iso_c_binding
    implicit none
    interface
        subroutine save_in_background(count) bind(c)
            import
            integer(c_int), value :: count
        end subroutine
        logical(c_bool) function saves_are_over() bind(c)
            import
        end function
        logical(c_bool) function was_restarted() bind(c)
            import
        end function
    end interface
    integer :: i, round, rounds, unit
    integer(8) :: total

    open (newunit=unit, status='scratch')
    call save_in_background(5)
    rounds = 0
    do while (.not. saves_are_over())
        rounds = rounds + 1
        total = 0
        !$omp parallel do reduction(+:total)
        do i = 1, 100000
            total = total + rounds
        end do
        write (unit, *) total
        flush (unit)
    end do

    rewind (unit)
    do round = 1, rounds
        read (unit, *) total
        if (total /= 100000_8*round) error stop 'a wrong sum'
    end do
    print '(a)', merge('restarted', 'continued', logical(was_restarted()))
end program

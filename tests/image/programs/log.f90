! Opens its log for each line, and reads an input that it never writes.
program log
    use iso_c_binding
    implicit none
    interface
        integer(c_int) function save(path, previous) bind(c)
            import
            character(c_char) :: path(*)
            type(c_ptr), value :: previous
        end function
    end interface
    integer :: step, unit

    open (newunit=unit, file='data/input')
    close (unit)
    do step = 1, 6
        open (newunit=unit, file='data/log', position='append')
        write (unit, '(i0)') step
        close (unit)
        if (step == 3) then
            if (save('0.img'//c_null_char, c_null_ptr) < 0) error stop
        end if
    end do
end program

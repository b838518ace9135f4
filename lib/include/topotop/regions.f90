! SPDX-License-Identifier: MIT
!
! The markers of regions.h, for Fortran 2003 and later on x86-64 and arm64 Linux. Compile this file with
! the program:
!
!     use topotop_regions
!     call topotop_begin("step")
!     call solve()
!     call topotop_end("step")
!
! Trailing blanks are no part of a name.
module topotop_regions
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: topotop_begin, topotop_end

    integer(c_int), parameter :: pid_begin = int(z'746f7000', c_int), pid_end = pid_begin + 1_c_int
    integer(c_long), parameter :: listener_byte = int(z'746f706f', c_long)
    integer, parameter :: name_size = 48

    type, bind(c) :: file_lock
        integer(c_short) :: lock_type, whence
        integer(c_long) :: start, length
        integer(c_int) :: pid
    end type

    integer(c_long), volatile, save :: checked = -1
    logical, volatile, save :: listening = .false.

    interface
        integer(c_long) function c_time(unused) bind(c, name="time")
            import :: c_long, c_ptr
            type(c_ptr), value :: unused
        end function
        integer(c_int) function c_open(path, flags) bind(c, name="open")
            import :: c_char, c_int
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: flags
        end function
        integer(c_int) function c_fcntl(fd, command, lock) bind(c, name="fcntl")
            import :: c_int, file_lock
            integer(c_int), value :: fd, command
            type(file_lock), intent(inout) :: lock
        end function
        subroutine c_close(fd) bind(c, name="close")
            import :: c_int
            integer(c_int), value :: fd
        end subroutine
        subroutine c_waitpid(pid, name, options) bind(c, name="waitpid")
            import :: c_char, c_int
            integer(c_int), value :: pid, options
            character(kind=c_char), intent(in) :: name(*)
        end subroutine
    end interface

contains

    subroutine look_for_listener(now)
        integer(c_long), intent(in) :: now
        integer(c_int), parameter :: read_only_close_on_exec = int(o'2000000', c_int), get_lock = 5
        integer(c_short), parameter :: write_lock = 1, unlocked = 2
        type(file_lock) :: lock
        integer(c_int) :: fd
        integer :: status

        lock = file_lock(write_lock, 0_c_short, listener_byte, 1_c_long, 0_c_int)
        fd = c_open("/proc/self/ns/user" // c_null_char, read_only_close_on_exec)
        if (c_fcntl(fd, get_lock, lock) /= 0) lock%lock_type = unlocked
        if (fd >= 0) call c_close(fd)
        call get_environment_variable("TOPOTOP_ALWAYS_MARK", status=status)
        listening = lock%lock_type /= unlocked .or. status == 0
        checked = now
    end subroutine

    subroutine send_marker(pid, name)
        integer(c_int), intent(in) :: pid
        character(len=*), intent(in) :: name
        integer(c_int), parameter :: no_hang = 1
        character(kind=c_char) :: padded(name_size)
        integer :: i

        padded = c_null_char
        do i = 1, min(len_trim(name), name_size - 1)
            padded(i) = name(i:i)
        end do
        call c_waitpid(pid, padded, no_hang)
    end subroutine

    subroutine topotop_begin(name)
        character(len=*), intent(in) :: name
        integer(c_long) :: now

        now = c_time(c_null_ptr)
        if (now /= checked) call look_for_listener(now)
        if (listening) call send_marker(pid_begin, name)
    end subroutine

    subroutine topotop_end(name)
        character(len=*), intent(in) :: name

        if (listening) call send_marker(pid_end, name)
    end subroutine

end module

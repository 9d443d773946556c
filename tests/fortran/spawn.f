C     Starts copies of itself, which print their arguments. It is in
C     fixed form, which mpif.h has to suit as well.
      program spawn
      implicit none
      include 'mpif.h'
      character*200 commands(2)
      character*8 argvs(2, 3), first, second
      integer parent, children, ierror, counts(2), infos(2)
      data counts /1, 1/, infos /2 * MPI_INFO_NULL/
      data argvs /' a b', 'c', 'd', ' ', ' ', 'ignored'/

      call MPI_INIT(ierror)
      call MPI_COMM_GET_PARENT(parent, ierror)
      if (parent .eq. MPI_COMM_NULL) then
          call get_command_argument(0, commands(1))
          commands(2) = ' ' // commands(1)
          call MPI_COMM_SPAWN_MULTIPLE(2, commands, argvs, counts,
     &        infos, 0, MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE,
     &        ierror)
          call MPI_COMM_DISCONNECT(children, ierror)
          call MPI_COMM_SPAWN(commands(1), MPI_ARGV_NULL, 1,
     &        MPI_INFO_NULL, 0, MPI_COMM_WORLD, children,
     &        MPI_ERRCODES_IGNORE, ierror)
          call MPI_COMM_DISCONNECT(children, ierror)
      else
          call get_command_argument(1, first)
          call get_command_argument(2, second)
          print '(i0, 4a)', command_argument_count(), ':', trim(first),
     &        ':', trim(second)
          call MPI_COMM_DISCONNECT(parent, ierror)
      end if
      call MPI_FINALIZE(ierror)
      end

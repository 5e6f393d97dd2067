package dev.relay.failure;

import java.io.EOFException;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.util.zip.ZipException;
import org.apache.commons.io.function.IORunnable;

/** Puts an I/O error in words. */
public final class FileFailures {
    private FileFailures() {}

    public static Failure of(String attempt, IOException cause) {
        return Failure.needsPerson(attempt + ": " + reason(cause));
    }

    /** Runs a step whose I/O error means that the attempt, such as "cannot write x", has failed. */
    public static void run(String attempt, IORunnable step) {
        try {
            step.run();
        } catch (IOException cause) {
            throw of(attempt, cause);
        }
    }

    private static String reason(IOException cause) {
        if (cause instanceof NoSuchFileException) {
            return "no such file or directory";
        } else if (cause instanceof AccessDeniedException) {
            return "permission denied";
        } else if (cause instanceof EOFException || cause instanceof ZipException) {
            return "the gzip data is truncated or damaged";
        } else if (cause instanceof CharacterCodingException) {
            return "its text encoding is damaged";
        }
        return String.valueOf(cause instanceof FileSystemException system ? system.getReason() : cause.getMessage());
    }
}

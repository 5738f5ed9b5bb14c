package com.example.photo;

import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Objects;
import java.util.Random;

final class Check {
    private static final Random NOISE = new Random(1);

    static byte[] noise(int count) {
        byte[] bytes = new byte[count];
        NOISE.nextBytes(bytes);
        return bytes;
    }

    /** Each result is printed, so that the runs on two processors can be compared bit for bit. */
    static void equal(String what, Object got, Object right) {
        if (!Objects.deepEquals(got, right)) {
            throw new AssertionError(what + ": " + Arrays.deepToString(new Object[] {got, right}));
        }
        System.out.println(what + " " + Arrays.deepHashCode(new Object[] {got}));
    }

    static void near(String what, double[] got, double[] right, double tolerance) {
        for (int i = 0; i < Math.max(got.length, right.length); i++) {
            if (!(Math.abs(got[i] - right[i]) <= tolerance)) {
                throw new AssertionError(what + ": number " + i + " is " + got[i] + ", not " + right[i]);
            }
        }
        System.out.println(what + " " + Arrays.hashCode(got));
    }

    static void fails(Class<?> kind, String words, Runnable action) {
        try {
            action.run();
        } catch (RuntimeException error) {
            // The run time's own kinds of exception pass for the public one that they extend.
            Class<?> own = error.getClass();
            if ((Modifier.isPublic(own.getModifiers()) ? own : own.getSuperclass()) == kind && error.getMessage().contains(words)) {
                return;
            }
            throw error;
        }
        throw new AssertionError("nothing said: " + words);
    }
}

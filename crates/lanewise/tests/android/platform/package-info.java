/** This folder has stand-ins for the few classes of Android that the run time uses. Their fields are for the test. */
package android;

// Settings are cookies because those, unlike local storage, hold for the next `farm ui` on another port.

export const setting = name => document.cookie.match(`(?:^|; )farm_${name}=([\\w-]+)`)?.[1];

export function remember(name, value) {
  document.cookie = `farm_${name}=${value}; path=/; max-age=31536000; samesite=strict`;
}
